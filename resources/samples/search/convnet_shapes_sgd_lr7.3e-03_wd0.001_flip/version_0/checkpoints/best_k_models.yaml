./convnet_shapes_sgd_lr7.3e-03_wd0.001_flip/version_0/checkpoints/epoch=17-step=576.ckpt: 0.4568401277065277
./convnet_shapes_sgd_lr7.3e-03_wd0.001_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 0.4566819965839386
