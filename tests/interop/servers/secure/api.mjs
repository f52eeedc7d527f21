// Creates notes over HTTP/2 and TLS 1.3, for clients that hold a certificate of its authority.
// A note's text can name an HTTP/2 error code, with which the first stream that carries it is reset.
import { readFileSync } from "node:fs";
import { constants, createSecureServer } from "node:http2";
import { json } from "node:stream/consumers";

const [folder] = process.argv.slice(2);
const [ca, cert, key] = ["ca.pem", "api.pem", "api.key"].map((name) => readFileSync(`${folder}/${name}`));
const server = createSecureServer({ ca, cert, key, requestCert: true, minVersion: "TLSv1.3" });
const seen = new Set();

server.on("stream", async (stream) => {
  stream.on("error", () => {});
  const note = await json(stream.iterator({ destroyOnReturn: false }));
  const reset = !seen.has(note.text) && constants[`NGHTTP2_${note.text}`];
  seen.add(note.text);
  console.log(`request: ${note.text}`);
  if (reset) return stream.close(reset);
  stream.respond({ ":status": 201, "content-type": "application/json" });
  stream.end(JSON.stringify({ id: 2, ...note }));
});
server.listen(0, "127.0.0.1", () => console.log(`https://127.0.0.1:${server.address().port}`));
