import * as v from "valibot";
import { type Route, route } from "../route.ts";

const LOGIN_MAX_BYTES = 16 * 1024;

function withCookie(cookie: string): Response {
  return new Response(null, { status: 204, headers: { "set-cookie": cookie } });
}

export const LOGIN_ROUTES: readonly Route[] = [
  route({
    method: "POST",
    path: "/api/login",
    summary: "Trade a name and a password for a cookie",
    needs: "management",
    body: v.object({ username: v.string("expected a string"), password: v.string("expected a string") }),
    bodyMaxBytes: () => LOGIN_MAX_BYTES,
    credentialsIn: (body) => body,
    handle: ({ cookies, request, user }) => withCookie(cookies.issue(request, user)),
  }),
  route({
    method: "POST",
    path: "/api/logout",
    summary: "End the login that the cookie stands for",
    needs: "management",
    handle: async ({ cookies, request }) => withCookie(await cookies.revoke(request)),
  }),
];
