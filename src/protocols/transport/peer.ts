import { BlockList, isIPv6, type Socket } from "node:net";
import type { Peer } from "./host.ts";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

export function peerOf(socket: Socket, certificateName?: string): Peer {
  const { remoteAddress = "", remotePort = 0, localAddress = "", localPort = 0 } = socket;
  return {
    name: `${remoteAddress}:${remotePort}`,
    address: remoteAddress,
    port: remotePort,
    local: { address: localAddress, port: localPort, isTls: "encrypted" in socket },
    isLoopback: isLoopback(remoteAddress),
    certificateName,
  };
}
