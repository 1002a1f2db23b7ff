# DistilBERT, tuned to tell positive sentences from negative ones. It takes token ids. Needs torch and transformers.
schema: 1
name: distilbert
source:
  kind: pytorch
  model: hf://distilbert/distilbert-base-uncased-finetuned-sst-2-english
  inputs:
    input_ids: [N, tokens]
    attention_mask: [N, tokens]
profiles:
  default:
    shapes:
      input_ids: &text {min: [1, 8], opt: [1, 32], max: [4, 128]}
      attention_mask: *text
