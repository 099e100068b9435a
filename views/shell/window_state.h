/// The window's size, its splitters, its tick boxes and its views' columns, each under its widget's name.
#pragma once

class QMainWindow;
class QSettings;

namespace cairn {

void saveWindowState(const QMainWindow& window, QSettings& settings);
void restoreWindowState(QMainWindow& window, QSettings& settings);

} // namespace cairn
