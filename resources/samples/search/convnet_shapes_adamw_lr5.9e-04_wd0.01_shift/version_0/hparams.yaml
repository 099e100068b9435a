augment: shift
dropout: 0.2
lr: 0.00059
optimizer: adamw
weight_decay: 0.01
