/// The three containers that `torch.save` has used, the newest first.
#pragma once

#include "core/formats/format.h"

namespace cairn {

/// A TorchScript archive is one of these too, and its document gets that format's name.
Value readTorchZip(const FormatInput& input);
/// Whether a record of the zip says nothing about any tensor.
bool isDispensableTorchRecord(std::string_view name);
constexpr std::string_view torchScriptName = "torchscript";

bool startsLikeLegacyTorch(std::string_view head);
Value readLegacyTorch(const FormatInput& input);

bool startsLikeTar(std::string_view head);
Value readTorchTar(const FormatInput& input);

} // namespace cairn
