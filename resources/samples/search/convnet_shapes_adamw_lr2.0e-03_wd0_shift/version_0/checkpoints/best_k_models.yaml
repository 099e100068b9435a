./convnet_shapes_adamw_lr2.0e-03_wd0_shift/version_0/checkpoints/epoch=18-step=608.ckpt: 0.3814215064048767
./convnet_shapes_adamw_lr2.0e-03_wd0_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.38063913583755493
