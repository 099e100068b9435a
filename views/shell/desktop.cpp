#include "views/shell/desktop.h"

#include "core/storage/path.h"

#include <QClipboard>
#include <QDesktopServices>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMessageBox>
#include <QSaveFile>

namespace cairn {
namespace {

QString suffixOf(const QString& filter) {
    return filter.section("*.", -1).chopped(1);
}

void save(QWidget& owner, const QString& path, const QByteArray& bytes) {
    QSaveFile file(path);
    if (file.open(QIODevice::WriteOnly) && file.write(bytes) == bytes.size() && file.commit())
        return;
    auto* box = new QMessageBox(QMessageBox::Warning, QObject::tr("Not Saved"), path + ": " + file.errorString(),
                                QMessageBox::Ok, &owner);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

} // namespace

void copyText(const QString& text) {
    QGuiApplication::clipboard()->setText(text);
}

void showInFileManager(const std::string& path) {
    const QString folder = QFile::decodeName(QByteArray::fromStdString(parentPath(path)));
    QDesktopServices::openUrl(QUrl::fromLocalFile(QDir(folder).absolutePath()));
}

void askToSave(QWidget& owner, const QString& title, const QStringList& filters,
               const std::function<QByteArray(const QString&)>& make) {
    auto* dialog = new QFileDialog(&owner, title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    dialog->setDefaultSuffix(suffixOf(filters.front()));
    dialog->selectFile(owner.objectName().toLower().replace(' ', '-'));
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                     [dialog](const QString& filter) { dialog->setDefaultSuffix(suffixOf(filter)); });
    QObject::connect(dialog, &QFileDialog::fileSelected, &owner, [&owner, make](const QString& path) {
        save(owner, path, make(QFileInfo(path).suffix().toLower()));
    });
    dialog->open();
}

void askToExport(QWidget& owner, const QByteArray& csv) {
    askToSave(owner, QObject::tr("Export Table"), {QObject::tr("CSV table (*.csv)")},
              [csv](const QString&) { return csv; });
}

} // namespace cairn
