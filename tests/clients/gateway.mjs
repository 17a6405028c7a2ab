// Calls the AI Gateway with the AI SDK, for tests/replay: a request on each line, and what was heard on each line back.
import { createInterface } from 'node:readline';
import { createGateway, embedMany, generateText, jsonSchema, Output, streamText } from 'ai';

const schema = jsonSchema({ type: 'object', properties: { at: { type: 'string' } }, required: ['at'] });

async function answer({ url, texts, size, messages, stream, json }) {
  const gateway = createGateway({ baseURL: `${url}/v4/ai`, apiKey: 'any' });
  if (texts) {
    const providerOptions = { openai: { dimensions: size } };
    return (await embedMany({ model: gateway.embeddingModel('openai/m'), values: texts, providerOptions })).embeddings;
  }
  const options = {
    model: gateway('openai/gpt-5-mini'),
    system: 'Be brief.',
    messages,
    maxRetries: 0,
    onError() {},
    ...(json ? { output: Output.object({ schema }) } : { tools: { look: { inputSchema: schema } } }),
  };
  const result = stream ? streamText(options) : await generateText(options);
  for await (const part of stream ? result.fullStream : []) if (part.type === 'error') throw part.error;
  const usage = await result.usage;
  return {
    text: await result.text,
    thinking: (await result.reasoningText) ?? '',
    calls: await result.toolCalls,
    usage: [usage.inputTokens, usage.outputTokens],
    reason: await result.finishReason,
    messages: (await result.response).messages,
  };
}

for await (const line of createInterface({ input: process.stdin })) {
  const failed = (error) => ({ error: `${error.statusCode} ${error.name} ${error.message}` });
  console.log(JSON.stringify(await answer(JSON.parse(line)).catch(failed)));
}
