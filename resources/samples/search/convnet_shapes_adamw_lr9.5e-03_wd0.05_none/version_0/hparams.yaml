augment: none
dropout: 0.1
lr: 0.0095
optimizer: adamw
weight_decay: 0.05
