/// The clipboard, the file manager and saving.
#pragma once

#include <QWidget>

#include <functional>

namespace cairn {

void copyText(const QString& text);
/// Opens the folder that holds a path, and never the path itself.
void showInFileManager(const std::string& path);
/// Asks where, and then writes the file whole or not at all. `make` is given the suffix, such as "svg". Each filter
/// reads like "PNG image (*.png)".
void askToSave(QWidget& owner, const QString& title, const QStringList& filters,
               const std::function<QByteArray(const QString& suffix)>& make);
void askToExport(QWidget& owner, const QByteArray& csv);

} // namespace cairn
