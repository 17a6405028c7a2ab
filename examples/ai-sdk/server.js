// A chat server that follows the AI SDK's guides to resumable streams, message persistence, tool approval and
// compaction. The guides leave users, lists and deleting to the app.
import { anthropic } from '@ai-sdk/anthropic';
import { openai } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { serve } from '@hono/node-server';
import {
  UI_MESSAGE_STREAM_HEADERS,
  convertToModelMessages,
  createUIMessageStreamResponse,
  generateId,
  isStepCount,
  splitMessages,
  streamText,
  toUIMessageStream,
  tool,
} from 'ai';
import { Hono } from 'hono';
import { createResumableStreamContext } from 'resumable-stream';
import { z } from 'zod';
import { claimChat, deleteChat, listChats, readChat, saveChat } from './chat-store.js';

const compatible = createOpenAICompatible({
  name: 'compatible',
  baseURL: process.env.OPENAI_BASE_URL,
  apiKey: process.env.OPENAI_API_KEY,
  includeUsage: true,
});

const models = {
  'gpt-5-mini': openai('gpt-5-mini'),
  'gpt-5-codex': openai('gpt-5-codex'),
  'claude-haiku-4.5': anthropic('claude-haiku-4-5'),
  'claude-sonnet-4.5': anthropic('claude-sonnet-4-5'),
  'open-model': compatible('open-model'),
};

const tools = {
  weather: tool({
    description: 'Get the weather in a city',
    inputSchema: z.object({ city: z.string() }),
    execute: async ({ city }) => ({ city, celsius: 18 }),
  }),
  refund: tool({
    description: 'Refund an order',
    inputSchema: z.object({ order: z.string() }),
    execute: async ({ order }) => ({ order, refundId: generateId() }),
  }),
};

// This process outlives its replies, so nothing has to keep it awake.
const streams = createResumableStreamContext({ waitUntil: null });
const activeWork = new Map();
const keepAliveMs = Number(process.env.KEEP_ALIVE_MS ?? 15_000);
const app = new Hono();

// A real app would read its session here. This one believes a header, so keep it on loopback.
app.use('/api/*', async (c, next) => {
  c.set('user', c.req.header('x-user'));
  return c.get('user') ? next() : c.json({ error: 'Sign in first.' }, 401);
});

app.use('/api/chat/:id/*', async (c, next) => {
  const { owner } = await readChat(c.req.param('id'));
  return owner === c.get('user') ? next() : c.notFound();
});

app.post('/api/chat', async (c) => {
  const { id, message, model = 'gpt-5-mini' } = await c.req.json();
  if (!(await claimChat(id, c.get('user')))) return c.notFound();

  // A regenerated or edited question, and an answer with a decision on it, each come under an id that is stored.
  const stored = (await readChat(id)).messages;
  const place = stored.findIndex((each) => each.id === message.id);
  const messages = [...(place < 0 ? stored : stored.slice(0, place)), message];
  const { recent } = splitMessages({ messages: await convertToModelMessages(messages), keepRecentExchanges: 20 });

  // Saved before the first word goes out, so that Stop and resume always find it.
  const streamId = generateId();
  await saveChat({ id, messages, activeStreamId: streamId });
  const work = new AbortController();
  activeWork.set(streamId, work);

  const result = streamText({
    model: models[model],
    providerOptions: { openai: { reasoningSummary: 'auto' } }, // or OpenAI shows none of its thinking
    messages: recent,
    tools,
    toolApproval: { refund: 'user-approval' },
    experimental_toolApprovalSecret: process.env.TOOL_APPROVAL_SECRET,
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
    keepAliveMs,
    consumeSseStream: ({ stream }) => streams.createNewResumableStream(streamId, () => stream),
  });
});

app.get('/api/chats', async (c) => c.json(await listChats(c.get('user'))));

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

app.delete('/api/chat/:id', async (c) => {
  const { activeStreamId } = await readChat(c.req.param('id'));
  await deleteChat(c.req.param('id'), c.get('user'));
  activeWork.get(activeStreamId)?.abort();
  return c.body(null, 204);
});

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) });
