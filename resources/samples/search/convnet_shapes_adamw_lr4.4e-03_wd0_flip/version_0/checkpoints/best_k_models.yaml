./convnet_shapes_adamw_lr4.4e-03_wd0_flip/version_0/checkpoints/epoch=18-step=608.ckpt: 0.21472686529159546
./convnet_shapes_adamw_lr4.4e-03_wd0_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 0.21357105672359467
