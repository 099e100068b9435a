./convnet_shapes_adamw_lr1.9e-02_wd0.01_flip/version_0/checkpoints/epoch=18-step=608.ckpt: 0.13554197549819946
./convnet_shapes_adamw_lr1.9e-02_wd0.01_flip/version_0/checkpoints/epoch=19-step=640.ckpt: 0.1345779299736023
