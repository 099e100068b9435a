/// A page's splitters, its tick boxes and its views' columns, each under its widget's name.
#pragma once

class QSettings;
class QWidget;

namespace cairn {

void savePageState(const QWidget& page, QSettings& settings);
void restorePageState(QWidget& page, QSettings& settings);
/// Gives splitters and columns their first sizes, and forgets those of the pages that have not been shown.
void resetPageState(QWidget& page, QSettings& settings);

} // namespace cairn
