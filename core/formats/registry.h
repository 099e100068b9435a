/// The list of formats, and the ways to look one up.
#pragma once

#include "core/formats/format.h"

namespace cairn {

/// In the order of menus. The first is what an export writes by default.
std::span<const Format* const> allFormats();

/// A format without any capability for a name that is none's, such as that of a row which could not be read.
const Format& formatNamed(std::string_view name);
const Format& formatOf(const Document& document);

/// The format that reads a file, by its content. Null where none does.
const Format* formatOfFile(const Sample& sample);
/// The format of which a folder holds a file. Null where there is none.
const Format* formatOfFolder(std::span<const FolderEntry> entries);

/// A file that a format keeps in its folders.
struct FolderFile {
    const Format* format = nullptr; ///< Null where the part is `None`.
    FolderPart part = FolderPart::None;
};
FolderFile folderFileNamed(std::string_view fileName);

enum class SuffixClaim : std::uint8_t { None, Likely, Certain };
/// How surely the end of a name, which is in lower case, is that of some format's file.
SuffixClaim suffixClaim(std::string_view fileName);

} // namespace cairn
