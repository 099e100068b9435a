augment: flip
dropout: 0.2
lr: 0.0073
optimizer: sgd
weight_decay: 0.001
