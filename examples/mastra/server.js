// A Mastra agent with memory, behind the two routes of Mastra's guide to chat with useChat.
import { serve } from '@hono/node-server';
import { handleChatStream } from '@mastra/ai-sdk';
import { toAISdkMessages } from '@mastra/ai-sdk/ui';
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createTool } from '@mastra/core/tools';
import { LibSQLStore } from '@mastra/libsql';
import { Memory } from '@mastra/memory';
import { createUIMessageStreamResponse } from 'ai';
import { Hono } from 'hono';
import { z } from 'zod';

const MODELS = {
  'gpt-5-mini': 'openai/gpt-5-mini',
  'gpt-5-codex': 'openai/gpt-5-codex',
  'claude-haiku-4.5': 'anthropic/claude-haiku-4-5',
  'claude-sonnet-4.5': 'anthropic/claude-sonnet-4-5',
  'open-model': { id: 'compatible/open-model', url: process.env.OPENAI_BASE_URL, apiKey: process.env.OPENAI_API_KEY },
};
const RESOURCE = 'the-only-user';

const weather = createTool({
  id: 'weather',
  description: 'Get the weather in a city',
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => ({ city, celsius: 18 }),
});

const refund = createTool({
  id: 'refund',
  description: 'Refund an order',
  inputSchema: z.object({ order: z.string() }),
  requireApproval: true,
  execute: async ({ order }) => ({ order, refundId: crypto.randomUUID() }),
});

const assistant = new Agent({
  id: 'assistant',
  name: 'Assistant',
  instructions: 'Be brief.',
  model: MODELS['gpt-5-mini'],
  tools: { weather, refund },
  memory: new Memory(),
});
const mastra = new Mastra({
  agents: { assistant },
  storage: new LibSQLStore({ id: 'storage', url: process.env.DATABASE_URL }),
});
const app = new Hono();

// With memory, the guide says to send only the new message.
app.post('/api/chat', async (c) => {
  const { id, message, trigger, model } = await c.req.json();
  const stream = await handleChatStream({
    mastra,
    agentId: 'assistant',
    version: 'v7',
    sendReasoning: true,
    messageMetadata: ({ part }) => (part.type === 'finish' ? { totalUsage: part.totalUsage } : undefined),
    params: { messages: [message], trigger, model: MODELS[model], memory: { thread: id, resource: RESOURCE } },
  });
  return createUIMessageStreamResponse({ stream });
});

app.get('/api/chat/:id', async (c) => {
  const threadId = c.req.param('id');
  const memory = await assistant.getMemory();
  if (!(await memory.getThreadById({ threadId }))) return c.notFound();
  const { messages } = await memory.recall({ threadId, resourceId: RESOURCE, perPage: false });
  return c.json(toAISdkMessages(messages, { version: 'v7' }));
});

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) });
