batch_norm: true
batch_size: 32
lr: 0.006
optimizer: adam
weight_decay: 0.0001
width: 16
