./convnet_shapes_adamw_lr1.4e-03_wd0.05_flip/version_0/checkpoints/epoch=18-step=608.ckpt: 0.5516159534454346
./convnet_shapes_adamw_lr1.4e-03_wd0.05_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 0.5510845184326172
