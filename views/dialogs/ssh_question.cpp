#include "views/dialogs/ssh_question.h"

#include <QInputDialog>
#include <QLabel>

namespace cairn {

std::optional<QString> askForSsh(const QString& question) {
    QInputDialog dialog;
    dialog.setWindowTitle(QObject::tr("Cairn: ssh asks"));
    dialog.setLabelText(question);
    // The host words its own questions.
    for (QLabel* label : dialog.findChildren<QLabel*>())
        label->setTextFormat(Qt::PlainText);
    dialog.setTextEchoMode(question.contains("(yes/no") ? QLineEdit::Normal : QLineEdit::Password);
    return dialog.exec() == QDialog::Accepted ? std::optional(dialog.textValue()) : std::nullopt;
}

} // namespace cairn
