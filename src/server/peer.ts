import { BlockList, isIPv6, type Socket } from "node:net";
import type { Peer } from "../protocols/transport/host.ts";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

export function peerOf({ remoteAddress = "", remotePort }: Socket, certificateName?: string): Peer {
  return {
    name: `${remoteAddress}:${remotePort}`,
    address: remoteAddress,
    isLoopback: isLoopback(remoteAddress),
    certificateName,
  };
}
