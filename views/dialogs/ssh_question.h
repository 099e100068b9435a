/// What ssh asks while the window connects: a password, a one-time code, or whether to trust a host.
#pragma once

#include <QString>

#include <optional>

namespace cairn {

/// Waits for the answer. Nothing where the user declines.
std::optional<QString> askForSsh(const QString& question);

} // namespace cairn
