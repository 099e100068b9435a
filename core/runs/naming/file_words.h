/// What the words in the name of a checkpoint, or of a file beside one, say about it.
#pragma once

#include <string_view>

namespace cairn {

/// The name without a suffix such as ".pt" or ".pth.tar". The decimals of a name without one stay.
std::string_view withoutSuffix(std::string_view name);

/// As `best.pt` and `model_best.pth.tar` are.
bool isNamedBest(std::string_view name);
/// As `last.ckpt` and `model_final.pth` are.
bool isNamedLast(std::string_view name);
/// Whether the name is one that a trainer keeps overwriting, such as `last.ckpt`.
bool isRollingName(std::string_view name);

/// A name without a number was chosen by a person, or is one that a program looks for.
bool isFixedName(std::string_view name);
/// As `pretrained.pt` and `teacher.pth` are, which a run reads and does not write.
bool isNamedAsInput(std::string_view name);

/// These take one lower-case word.
bool meansEpoch(std::string_view word);
bool meansStep(std::string_view word);
/// The number after it counts saves, in a unit that it does not give.
bool meansSave(std::string_view word);
/// The number after it says which model a file is, and not when it was saved.
bool identifiesModel(std::string_view word);
/// It is the name of a well-known kind of network.
bool namesArchitecture(std::string_view word);
/// It says no more than that the file holds a model.
bool meansModel(std::string_view word);
/// It names something that is saved beside a model, for resuming or using it.
bool meansTrainingState(std::string_view word);
/// It names what goes into a model or comes out of one.
bool meansData(std::string_view word);

} // namespace cairn
