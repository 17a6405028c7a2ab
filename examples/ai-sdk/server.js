// A chat server that follows the AI SDK's guides to resumable streams, message persistence and tool use.
import { anthropic } from '@ai-sdk/anthropic';
import { openai } from '@ai-sdk/openai';
import { serve } from '@hono/node-server';
import {
  UI_MESSAGE_STREAM_HEADERS,
  convertToModelMessages,
  createUIMessageStreamResponse,
  generateId,
  isStepCount,
  streamText,
  toUIMessageStream,
  tool,
} from 'ai';
import { Hono } from 'hono';
import { createResumableStreamContext } from 'resumable-stream';
import { z } from 'zod';
import { readChat, saveChat } from './chat-store.js';

const models = {
  'gpt-5-mini': openai('gpt-5-mini'),
  'gpt-5-codex': openai('gpt-5-codex'),
  'claude-haiku-4.5': anthropic('claude-haiku-4-5'),
  'claude-sonnet-4.5': anthropic('claude-sonnet-4-5'),
};

const tools = {
  weather: tool({
    description: 'Get the weather in a city',
    inputSchema: z.object({ city: z.string() }),
    execute: async ({ city }) => ({ city, celsius: 18 }),
  }),
};

// This process outlives its replies, so nothing has to keep it awake.
const streams = createResumableStreamContext({ waitUntil: null });
const activeWork = new Map();
const app = new Hono();

app.post('/api/chat', async (c) => {
  const { id, message, model = 'gpt-5-mini' } = await c.req.json();
  const messages = [...(await readChat(id)).messages, message];

  // Saved before the first word goes out, so that Stop and resume always find it.
  const streamId = generateId();
  await saveChat({ id, messages, activeStreamId: streamId });
  const work = new AbortController();
  activeWork.set(streamId, work);

  const result = streamText({
    model: models[model],
    messages: await convertToModelMessages(messages),
    tools,
    stopWhen: isStepCount(5),
    abortSignal: work.signal,
  });

  return createUIMessageStreamResponse({
    stream: toUIMessageStream({
      stream: result.stream,
      originalMessages: messages,
      generateMessageId: generateId,
      messageMetadata: ({ part }) => (part.type === 'finish' ? { totalUsage: part.totalUsage } : undefined),
      onEnd: async ({ messages }) => {
        activeWork.delete(streamId);
        await saveChat({ id, messages, activeStreamId: null });
      },
    }),
    consumeSseStream: ({ stream }) => streams.createNewResumableStream(streamId, () => stream),
  });
});

app.get('/api/chat/:id', async (c) => c.json(await readChat(c.req.param('id'))));

app.get('/api/chat/:id/stream', async (c) => {
  const { activeStreamId } = await readChat(c.req.param('id'));
  if (activeStreamId == null) return c.body(null, 204);
  return new Response(await streams.resumeExistingStream(activeStreamId), { headers: UI_MESSAGE_STREAM_HEADERS });
});

// Aborting ends the stream, and `onEnd` then saves what was said.
app.post('/api/chat/:id/stop', async (c) => {
  const { activeStreamId } = await readChat(c.req.param('id'));
  activeWork.get(activeStreamId)?.abort();
  return c.json({ success: true });
});

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) });
