// A chat route on version 4 of the AI SDK, with one tool.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createOpenAI } from '@ai-sdk/openai';
import { streamText, tool } from 'ai';
import { z } from 'zod';

const openai = createOpenAI({ baseURL: process.env.OPENAI_BASE_URL, compatibility: 'strict' });
const weather = tool({
  description: 'The weather in a city',
  parameters: z.object({ city: z.string() }),
  execute: async ({ city }) => `It is mild in ${city}.`,
});

createServer(async (request, response) => {
  if (request.method !== 'POST' || request.url !== '/api/chat') return void response.writeHead(404).end();
  const left = new AbortController();
  response.on('close', () => left.abort());
  try {
    const { messages } = await json(request);
    const options = { messages, tools: { weather }, maxSteps: 10, abortSignal: left.signal };
    streamText({ model: openai('gpt-4o-mini'), ...options }).pipeDataStreamToResponse(response);
  } catch {
    response.writeHead(400).end();
  }
}).listen(process.env.PORT, '127.0.0.1');
