#include "core/frameworks/registry.h"

/// Declares and calls the function that describes a framework, so that its file needs no header.
#define FRAMEWORK(describe)                                                                                            \
    [] {                                                                                                               \
        extern Framework describe();                                                                                   \
        return describe();                                                                                             \
    }()

namespace cairn {

const Frameworks& allFrameworks() {
    // Where several recognise a folder or a file, the first has it. A new one belongs just above the last.
    static const Frameworks all({
        FRAMEWORK(dumpsFramework),
        FRAMEWORK(openSluFramework),
        FRAMEWORK(fastNlpFramework),
        FRAMEWORK(rayTuneFramework),
        FRAMEWORK(rayTrainFramework),
        FRAMEWORK(lightningFramework),
        FRAMEWORK(diffusersFramework),
        FRAMEWORK(torchtitanFramework),
        FRAMEWORK(verlFramework),
        FRAMEWORK(megatronFramework),
        FRAMEWORK(huggingFaceFramework),
        FRAMEWORK(peftFramework),
        FRAMEWORK(sentenceTransformersFramework),
        FRAMEWORK(mindsporeFramework),
        FRAMEWORK(deepSpeedFramework),
        FRAMEWORK(accelerateFramework),
        FRAMEWORK(distributedFramework),
        FRAMEWORK(yolov5Framework),
        FRAMEWORK(ultralyticsFramework),
        FRAMEWORK(timmFramework),
        FRAMEWORK(mmengineFramework),
        FRAMEWORK(detectron2Framework),
        FRAMEWORK(nnunetFramework),
        FRAMEWORK(fairseqFramework),
        FRAMEWORK(nemoFramework),
        FRAMEWORK(kohyaFramework),
        FRAMEWORK(stableBaselinesFramework),
        FRAMEWORK(speechBrainFramework),
        FRAMEWORK(igniteFramework),
        FRAMEWORK(paddleFramework),
        FRAMEWORK(kerasFramework),
        FRAMEWORK(tensorflowFramework),
        FRAMEWORK(flaxFramework),
        FRAMEWORK(orbaxFramework),
        // Where several trackers name a run, the first does.
        FRAMEWORK(wandbFramework),
        FRAMEWORK(mlflowFramework),
        FRAMEWORK(dvcliveFramework),
        FRAMEWORK(hydraFramework),
        FRAMEWORK(plainFramework),
    });
    return all;
}

} // namespace cairn
