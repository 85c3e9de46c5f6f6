// It has no handler for TERM until a test appends one.
const { readFile } = require("node:fs/promises");
const { createServer } = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");

const server = createServer(async (request, response) => {
  if (request.url === "/slow") await sleep(500);
  response.end(request.url === "/work" ? await readFile("gate") : "ok");
}).listen(Number(process.argv[2]), "127.0.0.1");
