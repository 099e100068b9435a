augment: none
dropout: 0.0
lr: 0.015
optimizer: sgd
weight_decay: 0.0
