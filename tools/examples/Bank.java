/** A service that is slow while its CPUs are idle: four tellers share one ledger. */
public class Bank {
    static final class Ledger {
        private long balance;

        synchronized void post(long amount) throws InterruptedException {
            balance += amount;
            notifyAuditor();
        }

        /** This stands for a call to another service. */
        private void notifyAuditor() throws InterruptedException {
            Thread.sleep(5);
        }
    }

    static void serve(Ledger ledger) {
        try {
            while (true) {
                ledger.post(100);
                Thread.sleep(1);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] arguments) {
        Ledger ledger = new Ledger();
        for (int i = 1; i <= 4; i++) {
            new Thread(() -> serve(ledger), "teller-" + i).start();
        }
    }
}
