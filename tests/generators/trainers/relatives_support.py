"""PEFT and sentence-transformers, each trained through the Trainer on a tiny model."""

import tempfile
from pathlib import Path

import peft
import sentence_transformers as st
import transformers
from datasets import Dataset
from huggingface_support import QUIET, blocks, language_model
from sentence_transformers.sentence_transformer import evaluation, losses, modules

SCHEDULE = {"eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "lr_scheduler_type": "constant", **QUIET}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat", "dog", "sat", "ran", "far"]


def adapter_trainer(folder, steps, base=None, callbacks=()):
    """The model has a second adapter, which does not train."""
    model = transformers.AutoModelForCausalLM.from_pretrained(base) if base else language_model(4, 1)
    transformers.set_seed(3)
    model = peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["c_attn"], fan_in_fan_out=True))
    model.add_adapter("ref", peft.LoraConfig(r=1, target_modules=["c_attn"], fan_in_fan_out=True))
    arguments = transformers.TrainingArguments(
        folder, max_steps=steps, learning_rate=0.3, label_names=["labels"], **SCHEDULE
    )
    return transformers.Trainer(
        model, arguments, train_dataset=blocks(16, 1), eval_dataset=blocks(4, 2), callbacks=list(callbacks)
    )


def sentence_model():
    transformers.set_seed(5)
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1, "num_hidden_layers": 1}
    with tempfile.TemporaryDirectory() as folder:
        config = transformers.BertConfig(vocab_size=len(WORDS), max_position_embeddings=8, **sizes)
        transformers.BertModel(config).save_pretrained(folder)
        Path(folder, "vocab.txt").write_text("\n".join(WORDS))
        transformers.BertTokenizer.from_pretrained(folder, model_max_length=8).save_pretrained(folder)
        parts = [modules.Transformer(folder), modules.Pooling(4), modules.Dense(4, 3), modules.Normalize()]
    model = st.SentenceTransformer(modules=parts, device="cpu")
    model.model_card_data.local_files_only = True
    return model


def sentence_trainer(folder, steps, callbacks=()):
    model = sentence_model()
    pairs = {
        "first": ["a cat sat", "a dog ran", "a cat ran far", "dog sat", "far far", "a dog"],
        "second": ["cat sat", "a cat sat", "a dog ran far", "a dog sat", "a cat", "dog ran"],
        "score": [1.0, 0.1, 0.6, 0.9, 0.0, 0.5],
    }
    judge = evaluation.EmbeddingSimilarityEvaluator(*pairs.values(), name="dev")
    arguments = st.SentenceTransformerTrainingArguments(
        folder, max_steps=steps, learning_rate=0.1, metric_for_best_model="dev_pearson_cosine", **SCHEDULE
    )
    return st.SentenceTransformerTrainer(
        model,
        arguments,
        Dataset.from_dict(pairs),
        loss=losses.CosineSimilarityLoss(model),
        evaluator=judge,
        callbacks=list(callbacks),
    )
