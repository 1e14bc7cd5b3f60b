"""Models of the real architectures with random weights, saved as a user would have them."""

import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<|im_start|>", "<|im_end|>", "<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>", "<|pad|>", "<|other|>"]
START, END, AUDIO, AUDIO_START, AUDIO_END, PAD, OTHER = range(256, 263)
USER, ASSISTANT = range(263, 265)
VOCABULARY = 265
TEXT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT |= {"num_key_value_heads": 2, "initializer_range": 0.3}
HEARING = {"num_mel_bins": 128, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 16}
HEARING |= {"d_model": 16, "initializer_range": 0.3}
ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}


def tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({letter: at for at, letter in enumerate(alphabet)}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    backend.add_special_tokens([*SPECIAL, "user", "assistant"])
    names = dict(zip(("audio_token", "audio_bos_token", "audio_eos_token"), SPECIAL[2:5], strict=True))
    return t.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token=SPECIAL[1], pad_token=SPECIAL[5], extra_special_tokens=names
    )


def moshi(folder=None, **sizes):
    torch.manual_seed(0)
    mimi = {"model_type": "mimi", "hidden_size": 16, "num_filters": 4, "num_hidden_layers": 1, "intermediate_size": 16}
    mimi |= {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 8, "codebook_size": 32, "codebook_dim": 8}
    mimi |= {
        "vector_quantization_hidden_dimension": 8,
        "num_quantizers": 4,
        "upsample_groups": 16,
        "sliding_window": 20,
    }
    depth = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "ffn_dim": 32,
        "initializer_range": 0.5,
    }
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "ffn_dim": 64} | sizes
    config = t.MoshiConfig(
        vocab_size=50,
        num_codebooks=4,
        initializer_range=0.5,
        depth_decoder_config=depth,
        audio_encoder_config=mimi,
        **sizes,
    )
    model = t.MoshiForConditionalGeneration(config).eval()
    for name, buffer in model.named_buffers():
        if name.endswith("embed_sum"):  # fresh codebooks would map all audio to code 0
            buffer.normal_(0, 0.2)
    with torch.no_grad():
        model.audio_encoder.decoder.decoder_seanet.layers[-1].conv.weight *= 0.05  # so that it does not clip
    if folder:
        model.save_pretrained(folder)
    return model


def qwen2_audio(folder):
    torch.manual_seed(0)
    text = TEXT | {"model_type": "qwen2", "vocab_size": VOCABULARY}
    config = t.Qwen2AudioConfig(
        audio_config=dict(HEARING), text_config=text, audio_token_index=AUDIO, initializer_range=0.3
    )
    t.Qwen2AudioForConditionalGeneration(config).save_pretrained(folder)
    t.Qwen2AudioProcessor(t.WhisperFeatureExtractor(128), tokenizer()).save_pretrained(folder)


def _with_processor_parts(model, folder):
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    t.WhisperFeatureExtractor(128).save_pretrained(folder)


def qwen2_5_omni(folder):
    torch.manual_seed(0)
    ids = {"audio_token_index": AUDIO, "audio_start_token_id": AUDIO_START, "audio_end_token_id": AUDIO_END}
    ids |= {"vision_start_token_id": OTHER}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
    text = TEXT | {"vocab_size": VOCABULARY, "rope_parameters": dict(ROPE)}
    thinker = {"audio_config": HEARING | {"output_dim": 32}, "vision_config": vision, "text_config": text, **ids}
    talker = TEXT | ids | {"embedding_size": 32, "head_dim": 16, "rope_parameters": dict(ROPE)}
    talker |= {f"tts_text_{name}_token_id": OTHER for name in ("start", "end", "pad")}
    dit = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "head_dim": 8,
        "emb_dim": 8,
        "num_embeds": 8448,
    }
    dit |= {
        "enc_emb_dim": 8,
        "enc_dim": 8,
        "enc_channels": [8, 8, 8, 8, 24],
        "enc_attention_channels": 4,
        "enc_se_channels": 4,
    }
    vocoder = {"upsample_initial_channel": 64, "resblock_kernel_sizes": [3], "resblock_dilation_sizes": [[1, 3, 5]]}
    config = t.Qwen2_5OmniConfig(
        thinker_config=thinker | {"initializer_range": 0.3},
        talker_config=talker,
        token2wav_config={"dit_config": dit, "bigvgan_config": vocoder},
    )
    model = t.Qwen2_5OmniForConditionalGeneration(config)
    for weight in model.token2wav.parameters():
        torch.nn.init.normal_(weight, 0, 0.2)
    _with_processor_parts(model, folder)
    speaker = {"bos_token": OTHER, "cond": torch.randn(1, 8), "ref_mel": torch.randn(1, 20, 80)}
    torch.save({"Chelsie": speaker}, folder / "spk_dict.pt")


def qwen3_omni(folder):
    torch.manual_seed(0)
    experts = TEXT | {"moe_intermediate_size": 16, "num_experts": 2, "num_experts_per_tok": 1, "head_dim": 16}
    vision = {
        "depth": 1,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_heads": 2,
        "out_hidden_size": 32,
        "deepstack_visual_indexes": [0],
    }
    ids = {"audio_token_id": AUDIO, "audio_start_token_id": AUDIO_START, "vision_start_token_id": OTHER}
    thinker = {
        "audio_config": HEARING | {"output_dim": 32, "downsample_hidden_size": 8},
        "vision_config": vision,
        **ids,
    }
    thinker |= {"text_config": experts | {"vocab_size": VOCABULARY, "rope_parameters": dict(ROPE)}}
    codes = dict(
        zip(
            (
                "codec_eos_token_id",
                "codec_nothink_id",
                "codec_think_bos_id",
                "codec_think_eos_id",
                "codec_pad_id",
                "codec_bos_id",
            ),
            range(40, 46),
            strict=True,
        )
    )
    talker = {
        "thinker_hidden_size": 32,
        "num_code_groups": 2,
        "accept_hidden_layer": 1,
        "speaker_id": {"ethan": 50},
        "spatial_merge_size": 2,
        **ids,
        **codes,
    }
    talker |= {
        "text_config": experts
        | {"vocab_size": 1056, "shared_expert_intermediate_size": 16, "rope_parameters": dict(ROPE)}
    }
    talker |= {"code_predictor_config": TEXT | {"vocab_size": 32, "head_dim": 16, "num_code_groups": 2}}
    vocoder = TEXT | {"codebook_size": 64, "num_quantizers": 2, "decoder_dim": 32, "initializer_range": 0.1}
    tokens = {
        "im_start_token_id": START,
        "im_end_token_id": END,
        "user_token_id": USER,
        "assistant_token_id": ASSISTANT,
    }
    tokens |= {f"tts_{name}_token_id": OTHER for name in ("pad", "bos", "eos")}
    config = t.Qwen3OmniMoeConfig(thinker_config=thinker, talker_config=talker, code2wav_config=vocoder, **tokens)
    model = t.Qwen3OmniMoeForConditionalGeneration(config)
    for name, weight in model.named_parameters():
        if weight.ndim > 1 and not name.startswith("code2wav"):  # the experts are left uninitialised
            torch.nn.init.normal_(weight, 0, 0.3)
    _with_processor_parts(model, folder)
