// Reads streams with the protocols' own clients. Each line in is {protocol, body, status, type}, and gets one line out.
import { createInterface } from 'node:readline';
import { HttpAgent } from '@ag-ui/client';

console.warn = console.error = () => {};

const replying = (body, status = 200, type = 'text/event-stream') => async () =>
  new Response(body, { status, headers: { 'content-type': type } });

const useChat = (version) =>
  async function (fetch) {
    const { AbstractChat, DefaultChatTransport } = await import(version);
    class Chat extends AbstractChat {} // what `useChat` wraps, without React
    const state = {
      status: 'ready',
      messages: [],
      pushMessage: (message) => state.messages.push(message),
      popMessage: () => state.messages.pop(),
      replaceMessage: (place, message) => (state.messages[place] = message),
      snapshot: (value) => value,
    };
    let message;
    const transport = new DefaultChatTransport({ fetch });
    const chat = new Chat({ state, transport, onFinish: (finish) => (message = finish.message) });
    await chat.sendMessage({ text: 'Hi' });
    // An error event is thrown as a plain Error. The client's own complaints have names.
    const reported = state.error?.name === 'Error';
    return { refusal: state.error && !reported ? state.error.message : null, failed: reported, message };
  };

const readers = {
  'ai-sdk': useChat('ai'),
  'ai-sdk-6': useChat('ai-6'),

  async 'ag-ui'(fetch) {
    const agent = new HttpAgent({ url: 'http://127.0.0.1', fetch });
    let failed = false;
    const refusal = await agent.runAgent({}, { onRunErrorEvent: () => void (failed = true) }).then(
      () => null,
      (error) => String(error.message),
    );
    return { refusal, failed, messages: agent.messages, next: agent.prepareRunAgentInput() };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { protocol, body, status, type } = JSON.parse(line);
  console.log(JSON.stringify(await readers[protocol](replying(body, status, type))));
}
