/// Reading and writing safetensors, for the formats and the savers that build on it.
#pragma once

#include "core/base/context.h"
#include "core/formats/format.h"

namespace cairn {

/// The one key of the header that names no tensor.
constexpr std::string_view safetensorsMetadataKey = "__metadata__";

Value readSafetensors(const FormatInput& input);
/// `root` is a flat dict of packed tensors. Its metadata is kept, and a checksum in that is made anew.
Blueprint safetensorsBlueprint(Value root, const Context& context);
/// What the metadata gives as its `format`, such as "pt". Empty for a document that is not safetensors.
std::string_view safetensorsFlavour(const Document& document);

} // namespace cairn
