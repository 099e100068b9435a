/// The protobuf of a MindSpore checkpoint, as checkpoint.proto lays it out.
#pragma once

#include "core/formats/format.h"

namespace cairn::mindspore {

enum FileField { FileEntry = 1 };
enum EntryField { EntryName = 1, EntryTensor = 2, EntryMapTensor = 3 };
enum TensorField { TensorShape = 1, TensorType = 2, TensorContent = 3 };

/// A trailer can follow the protobuf. It starts with this tag, and ends with a big-endian CRC-32.
constexpr std::string_view trailerTag = "crc_num";
constexpr std::uint64_t trailerBytes = 17;

bool recognises(const Sample& sample);
Value read(const FormatInput& input);
/// `root` is a flat dict of text and of packed tensors.
Blueprint blueprintOf(Value root, bool withChecksum);

} // namespace cairn::mindspore
