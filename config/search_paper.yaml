# Jozwik et al.'s search, with those of its networks that have public PyTorch weights.
# For the challenge's test set, add a dataset with `role: test` and no targets.
scale: paper
replication: true

# The challenge's 92 JPEGs lie on white, but the subjects saw them on grey. Prefer the originals:
# `stimuli_92objs` in rsatoolbox's demos/92imageData, saved as images in their stored order.
images:
  set92: data/92_Image_Set/92images
  set118: data/118_Image_Set/118images

searches:
  algonauts:
    datasets:
      set92:
        images: set92
        targets:
          EVC: {path: data/92_Image_Set/target_fmri.mat, key: EVC_RDMs}
          IT: {path: data/92_Image_Set/target_fmri.mat, key: IT_RDMs}
          MEG_early: {path: data/92_Image_Set/target_meg.mat, key: MEG_RDMs_early, time_average: rdms}
          MEG_late: {path: data/92_Image_Set/target_meg.mat, key: MEG_RDMs_late, time_average: rdms}
      set118:
        images: set118
        targets:
          EVC: {path: data/118_Image_Set/target_fmri.mat, key: EVC_RDMs}
          IT: {path: data/118_Image_Set/target_fmri.mat, key: IT_RDMs}
          MEG_early: {path: data/118_Image_Set/target_meg.mat, key: MEG_RDMs_early, time_average: rdms}
          MEG_late: {path: data/118_Image_Set/target_meg.mat, key: MEG_RDMs_late, time_average: rdms}
    networks:
      - alexnet
      - squeezenet1_0
      - squeezenet1_1
      - vgg16.tv_in1k
      - vgg19.tv_in1k
      - densenet121.tv_in1k
      - densenet169.tv_in1k
      - densenet201.tv_in1k
      - resnet18.tv_in1k
      - resnet34.tv_in1k
      - resnet50.tv_in1k
      - resnet101.tv_in1k
      - resnet152.tv_in1k
      - resnetv2_50.a1h_in1k
      - resnetv2_101.a1h_in1k
      - googlenet
      - inception_v3.tf_in1k
      - inception_v4.tf_in1k
      - inception_resnet_v2.tf_in1k
      - legacy_xception.tf_in1k
      - nasnetalarge.tf_in1k
      - pnasnet5large.tf_in1k
      - mobilenetv1_100.ra4_e3600_r224_in1k
      - mobilenetv2_050.lamb_in1k
      - mobilenetv2_100.ra_in1k
      - mobilenetv2_140.ra_in1k
      - cornet_z
      - cornet_r
      - cornet_s
    scale: [0.5, 0.75, 1.0]
    noise: [none, blur, jitter]
    pool: [none, 16, 8, 4]
    depth_average: [false, true]
    pca: [false, true]
