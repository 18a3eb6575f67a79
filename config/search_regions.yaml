# Which layer of ResNet-18 matches monkey IT, human judgements, and ten regions of one person's cortex?
# Point the paths at your copies of the data:
#   kriegeskorte2008  demos/92imageData of github.com/rsagroup/rsatoolbox
#   algonauts2019     the Algonauts 2019 challenge's training data, for its 92 images
#   bonner2021        github.com/kelseyhan-jhu/semantic, with a directory of images for each category
images:
  objects: data/algonauts2019/92_Image_Set/92images
  categories: data/bonner2021/stimuli # or a zip
searches:
  objects: &search
    datasets:
      main:
        images: objects
        targets:
          monkey_IT:
            path: data/kriegeskorte2008/Kriegeskorte_Neuron2008_supplementalData.mat
            key: mIT_674neurons
          judgements: data/kriegeskorte2008/92_behavRDMs.mat
    networks: [resnet18.a1_in1k]
    scale: 1
    noise: none
    pool: [none, 4, 1]
  categories:
    <<: *search
    datasets:
      main:
        images: categories
        conditions: directories
        targets:
          EVC: &voxels {path: data/bonner2021/roistack.mat, kind: patterns, region: EVC}
          LOC: {<<: *voxels, region: LOC}
          PFS: {<<: *voxels, region: PFS}
          OPA: {<<: *voxels, region: OPA}
          PPA: {<<: *voxels, region: PPA}
          RSC: {<<: *voxels, region: RSC}
          FFA: {<<: *voxels, region: FFA}
          OFA: {<<: *voxels, region: OFA}
          STS: {<<: *voxels, region: STS}
          EBA: {<<: *voxels, region: EBA}
