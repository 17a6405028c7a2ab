// The AI SDK leaves storage to the app. Here a chat is a Redis hash, so each field is saved on its own.
import { createClient } from 'redis';

const redis = await createClient({ url: process.env.REDIS_URL }).connect();

export async function readChat(id) {
  const { owner, messages = '[]', activeStreamId = 'null' } = await redis.hGetAll(`chat:${id}`);
  return { owner, messages: JSON.parse(messages), activeStreamId: JSON.parse(activeStreamId) };
}

// Says whether the chat is this user's. One that nobody has yet becomes theirs.
export async function claimChat(id, user) {
  if (await redis.hSetNX(`chat:${id}`, 'owner', user)) await redis.lPush(`chats:${user}`, id);
  return (await redis.hGet(`chat:${id}`, 'owner')) === user;
}

// A chat that has been deleted is not saved again.
export async function saveChat({ id, ...fields }) {
  const encoded = Object.entries(fields).flatMap(([name, value]) => [name, JSON.stringify(value)]);
  await redis.eval("if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], unpack(ARGV)) end", {
    keys: [`chat:${id}`],
    arguments: encoded,
  });
}

export async function listChats(user) {
  return redis.lRange(`chats:${user}`, 0, 49);
}

export async function deleteChat(id, user) {
  await redis.multi().del(`chat:${id}`).lRem(`chats:${user}`, 0, id).exec();
}
