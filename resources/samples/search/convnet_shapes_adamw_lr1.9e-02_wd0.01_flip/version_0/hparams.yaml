augment: flip
dropout: 0.2
lr: 0.019
optimizer: adamw
weight_decay: 0.01
