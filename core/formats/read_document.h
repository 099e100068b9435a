/// Opening a file of any format as a document.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// Tells the format from the content and reads the file's structure, but none of its tensors. The file stays open
/// in `cache`, for reading scalars. Throws `Error` where nothing can be read; partial damage is a `fault`.
DocumentPtr readDocument(const std::string& path, SourceCache& cache);
DocumentPtr readDocument(const std::string& path, const Context& context);
/// A document of the caller's own, whose values may be changed before they are written.
std::shared_ptr<Document> readEditableDocument(const std::string& path, const Context& context);
/// Reads bytes in memory, which must outlive the document.
DocumentPtr readDocumentFromMemory(const std::string& name, std::string_view bytes);

/// Whether a file starts like a format that Cairn can name but does not read, such as GGUF.
bool isUnreadFormat(const std::string& path, const Context& context);

} // namespace cairn
