/** An OpenAI-compatible endpoint on loopback, which answers only the holder of its key. */
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import * as http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Message {
  role: string;
  content: string;
}

export interface Chat {
  name: string;
  inputTokens: number;
  count(text: string): Thenable<number>;
  answer(messages: Message[], signal: AbortSignal): AsyncIterable<string>;
}

/** Any other error is a 502, which the server tries again. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export class Loopback {
  readonly key = randomBytes(32).toString("hex");
  private readonly server = http.createServer((request, response) => {
    this.respond(request, response).catch((error: unknown) => fail(response, error));
  });
  private listening?: Promise<string>;

  /** `find` gives the model for a name that was passed to `urlOf`. */
  constructor(private readonly find: (name: string) => Promise<Chat>) {}

  /** Nothing listens until this is first called. choice.py and remedies.py match this form. */
  async urlOf(name: string): Promise<string> {
    this.listening ??= once(this.server.listen(0, "127.0.0.1"), "listening").then(
      () => `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`,
    );
    return `${await this.listening}/vscode/${name}/v1`;
  }

  dispose(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async respond(request: http.IncomingMessage, response: http.ServerResponse) {
    const given = Buffer.from(request.headers.authorization ?? "");
    const wanted = Buffer.from(`Bearer ${this.key}`);
    if (given.length !== wanted.length || !timingSafeEqual(given, wanted))
      throw new Refusal(401, "This endpoint serves only hierdebug's own server.");
    const leaving = new AbortController();
    response.on("close", () => leaving.abort());
    const [, name = "", path] = /^\/vscode\/(\w+)\/v1(\/.*)$/.exec(request.url ?? "") ?? [];
    if (request.method === "GET" && path === "/models") {
      const chat = await this.find(name);
      send(response, 200, { data: [{ id: chat.name, context_length: chat.inputTokens }] });
    } else if (request.method === "POST" && path === "/chat/completions") {
      const { messages, stream } = await readQuestion(request);
      await complete(await this.find(name), messages, stream, response, leaving.signal);
    } else {
      throw new Refusal(404, "There are only /models and /chat/completions.");
    }
  }
}

async function readQuestion(request: http.IncomingMessage) {
  const body = (await json(request).catch(() => null)) as Record<string, unknown> | null;
  const messages = body?.messages;
  const isText = (each: Message | null) => typeof each?.content === "string";
  if (!Array.isArray(messages) || !messages.every(isText))
    throw new Refusal(400, "The body must be JSON with a list of text messages.");
  return { messages: messages as Message[], stream: body?.stream === true };
}

async function complete(
  chat: Chat,
  messages: Message[],
  stream: boolean,
  response: http.ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const read = await chat.count(messages.map(({ content }) => content).join("\n"));
  if (read > chat.inputTokens) {
    const limit = `maximum context length is ${chat.inputTokens} tokens`;
    throw new Refusal(400, `The prompt has ${read} tokens, and this model's ${limit}.`);
  }
  let content = "";
  for await (const piece of chat.answer(messages, signal)) {
    if (signal.aborted) return;
    content += piece;
    if (stream) emit(response, { choices: [{ index: 0, delta: { content: piece } }] });
  }
  const usage = { prompt_tokens: read, completion_tokens: await chat.count(content) };
  const ending = { index: 0, finish_reason: "stop" };
  if (!stream) {
    const message = { role: "assistant", content };
    return send(response, 200, { choices: [{ ...ending, message }], usage });
  }
  emit(response, { choices: [{ ...ending, delta: {} }], usage });
  response.end("data: [DONE]\n\n");
}

/** The status waits for the first event, since a provider's errors come with its stream. */
function emit(response: http.ServerResponse, event: object): void {
  if (!response.headersSent) response.writeHead(200, { "Content-Type": "text/event-stream" });
  response.write(`data: ${JSON.stringify(event)}\n\n`);
}

function send(response: http.ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}

function fail(response: http.ServerResponse, error: unknown): void {
  const body = { error: { message: error instanceof Error ? error.message : String(error) } };
  if (!response.headersSent)
    return send(response, error instanceof Refusal ? error.status : 502, body);
  emit(response, body);
  response.end();
}
