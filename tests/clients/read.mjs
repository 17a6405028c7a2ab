// Reads streams with the protocols' own clients. Each line in is {protocol, body}, and gets one line out.
import { createInterface } from 'node:readline';
import { HttpAgent } from '@ag-ui/client';
import { AbstractChat, DefaultChatTransport } from 'ai';

console.warn = console.error = () => {};

const replying = (body) => async () => new Response(body, { headers: { 'content-type': 'text/event-stream' } });

// What `useChat` wraps, without React.
class Chat extends AbstractChat {}

const readers = {
  async 'ai-sdk'(body) {
    const state = {
      status: 'ready',
      messages: [],
      pushMessage: (message) => state.messages.push(message),
      popMessage: () => state.messages.pop(),
      replaceMessage: (place, message) => (state.messages[place] = message),
      snapshot: (value) => value,
    };
    let message;
    const transport = new DefaultChatTransport({ fetch: replying(body) });
    const chat = new Chat({ state, transport, onFinish: (finish) => (message = finish.message) });
    await chat.sendMessage({ text: 'Hi' });
    // An error event is thrown as a plain Error. The client's own complaints have names.
    const reported = state.error?.name === 'Error';
    return { refusal: state.error && !reported ? state.error.message : null, failed: reported, message };
  },

  async 'ag-ui'(body) {
    const agent = new HttpAgent({ url: 'http://127.0.0.1', fetch: replying(body) });
    let failed = false;
    const refusal = await agent.runAgent({}, { onRunErrorEvent: () => void (failed = true) }).then(
      () => null,
      (error) => String(error.message),
    );
    return { refusal, failed, messages: agent.messages };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { protocol, body } = JSON.parse(line);
  console.log(JSON.stringify(await readers[protocol](body)));
}
