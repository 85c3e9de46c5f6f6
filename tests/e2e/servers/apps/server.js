const { readFile } = require("node:fs/promises");
const { createServer } = require("node:http");

const server = createServer(async (request, response) => {
  response.end(request.url === "/work" ? await readFile("gate") : "ok");
}).listen(Number(process.argv[2]), "127.0.0.1");

// `once`, as in many applications: a second TERM ends the process on the spot.
process.once("SIGTERM", () => server.close());
