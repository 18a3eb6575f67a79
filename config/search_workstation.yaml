# Jozwik et al.'s search on the Algonauts 2019 training sets, with more levels in place of most of
# the paper's networks, so that two cores can score as many cells as the paper did.
# The challenge's 92 JPEGs lie on white, but the subjects saw them on grey. Prefer the originals:
# `stimuli_92objs` in rsatoolbox's demos/92imageData, saved as images in their stored order.
replication: true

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
      - resnet18.a1_in1k
      - {network: resnet18.a1_in1k, pretrained: false, image_size: 96}
      - {network: resnet34.tv_in1k, image_size: 112}
      - {network: resnet50.tv_in1k, image_size: 112}
      - {network: mobilenetv2_100.ra_in1k, image_size: 144}
      - {network: efficientnet_b0.ra_in1k, image_size: 144}
      - {network: vgg16.tv_in1k, image_size: 144, layers: [features.4, features.9, features.13, features.16]}
      - {network: vit_small_patch14_dinov2.lvd142m, image_size: 224}
      - edges
    scale: [0.35, 0.5, 0.75, 1.0]
    noise: [none, blur, blur3, jitter]
    pool: [none, 16, 12, 8, 6, 4, 2, 1]
    depth_average: [false, true]
    pca: [false, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
