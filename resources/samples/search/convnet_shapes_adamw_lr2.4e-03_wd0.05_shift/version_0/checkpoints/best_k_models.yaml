./convnet_shapes_adamw_lr2.4e-03_wd0.05_shift/version_0/checkpoints/epoch=17-step=576.ckpt: 0.3576648533344269
./convnet_shapes_adamw_lr2.4e-03_wd0.05_shift/version_0/checkpoints/epoch=19-step=640.ckpt: 0.35749900341033936
