/// The names of Cairn's own files in the user's folders.
#pragma once

#include <string_view>

namespace cairn {

/// The folder that holds a trash.
constexpr std::string_view trashName = ".cairn";

/// Whether an entry of a folder is Cairn's trash, or one of its temporary files, locks or receipts.
constexpr bool isCairnsOwnName(std::string_view name) {
    return name.starts_with(trashName);
}

} // namespace cairn
