model_list:
  - model_name: gpt-5-mini
    litellm_params: { model: openai/gpt-5-mini }
  - model_name: gpt-5-codex
    litellm_params: { model: openai/gpt-5-codex }
  - model_name: claude-haiku-4.5
    litellm_params: { model: anthropic/claude-haiku-4-5 }
  - model_name: claude-sonnet-4.5
    litellm_params: { model: anthropic/claude-sonnet-4-5 }
  - model_name: open-model # for any server that imitates OpenAI
    litellm_params: { model: openai/open-model }
