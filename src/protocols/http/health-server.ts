import type { RequestListener } from "node:http";

/** Answers `GET /health` with 200, or with 503 and the reason while publishers are blocked. */
export function answerHealth(alarm: () => string | undefined): RequestListener {
  return (request, response) => {
    const reason = alarm();
    const isHealthCheck = request.url?.split("?")[0] === "/health";
    const health =
      reason === undefined ? { code: 200, body: { status: "ok" } } : { code: 503, body: { status: "failed", reason } };
    const { code, body } = isHealthCheck ? health : { code: 404, body: { error: "not found: try /health" } };
    response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
  };
}
