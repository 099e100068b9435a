./convnet_shapes_adamw_lr1.6e-01_wd0.05_none/version_0/checkpoints/epoch=18-step=608.ckpt: 0.2210024744272232
./convnet_shapes_adamw_lr1.6e-01_wd0.05_none/version_0/checkpoints/epoch=19-step=640.ckpt: 0.21463274955749512
