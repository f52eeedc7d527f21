// Creates notes over HTTP/2 and TLS 1.3, for clients that hold a certificate of its authority.
// A note's text, or a list's tag, can name a fault, which the first request that carries it meets.
import { readFileSync } from "node:fs";
import { constants, createSecureServer } from "node:http2";
import { json } from "node:stream/consumers";

const [folder] = process.argv.slice(2);
const [ca, cert, key] = ["ca.pem", "api.pem", "api.key"].map((name) => readFileSync(`${folder}/${name}`));
const server = createSecureServer({ ca, cert, key, requestCert: true, minVersion: "TLSv1.3" });
// The host of download links, which asks for no certificate.
const downloads = createSecureServer({ cert, key }).listen(0, "127.0.0.1");
const seen = new Set();

const faults = {
  REFUSED_STREAM: (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM),
  INTERNAL_ERROR: (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR),
  // The connection closes after the request before this one.
  GOAWAY_BEFORE: (stream) => stream.session.goaway(constants.NGHTTP2_NO_ERROR, stream.id - 2),
  // This request counts as taken, and is never answered.
  GOAWAY_AFTER: ({ session, id }) => {
    session.goaway(constants.NGHTTP2_NO_ERROR, id);
    setTimeout(() => sockets.forEach((socket) => socket.destroy()), 100);
  },
};

function redirect(stream) {
  const location = `https://127.0.0.1:${downloads.address().port}/notes?tag=REFUSED_STREAM`;
  stream.respond({ ":status": 302, location }, { endStream: true });
}

const sockets = new Set();
server.on("connection", (socket) => sockets.add(socket));

async function answer(stream, headers) {
  stream.on("error", () => {});
  const isRead = headers[":method"] === "GET";
  const tag = new URL(headers[":path"], "https://api").searchParams.get("tag");
  const note = isRead ? { text: tag } : await json(stream.iterator({ destroyOnReturn: false }));
  const fault = !seen.has(note.text) && faults[note.text];
  seen.add(note.text);
  console.log(`request: ${note.text}${headers["proxy-authorization"] ?? ""}`);
  if (note.text === "ALWAYS_REFUSED") return faults.REFUSED_STREAM(stream);
  if (note.text === "REDIRECT") return redirect(stream);
  if (fault) return fault(stream);
  stream.respond({ ":status": isRead ? 200 : 201, "content-type": "application/json" });
  stream.end(JSON.stringify(isRead ? [] : { id: 2, ...note }));
}
server.on("stream", answer);
downloads.on("stream", answer);
server.listen(0, "127.0.0.1", () => console.log(`https://127.0.0.1:${server.address().port}`));
