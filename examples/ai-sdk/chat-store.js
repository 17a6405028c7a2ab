// The AI SDK leaves storage to the app. Here a chat is a Redis hash, so each field is saved on its own.
import { createClient } from 'redis';

const redis = await createClient({ url: process.env.REDIS_URL }).connect();

export async function readChat(id) {
  const { messages = '[]', activeStreamId = 'null' } = await redis.hGetAll(`chat:${id}`);
  return { messages: JSON.parse(messages), activeStreamId: JSON.parse(activeStreamId) };
}

export async function saveChat({ id, ...fields }) {
  const encoded = Object.entries(fields).map(([name, value]) => [name, JSON.stringify(value)]);
  await redis.hSet(`chat:${id}`, Object.fromEntries(encoded));
}
