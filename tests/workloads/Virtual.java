/** Two virtual threads, of which one keeps leaving its carrier (JDK 21): java Virtual SECONDS */
public class Virtual {
    static volatile int sink;
    static long end;

    static void wl_leaf() {
        int sum = sink;
        for (int i = 0; i < 200000; i++) sum = sum * 31 + (i ^ sum >> 3);
        sink = sum;
    }

    static void stays() {
        while (System.nanoTime() < end) wl_leaf();
    }

    static void yields() {
        Thread.yield();
        wl_leaf();
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else while (System.nanoTime() < end) yields();
    }

    static void run(Runnable task, double seconds) throws InterruptedException {
        end = System.nanoTime() + (long) (seconds * 1e9);
        Thread.startVirtualThread(task).join();
    }

    public static void main(String[] arguments) throws InterruptedException {
        run(Virtual::stays, Double.parseDouble(arguments[0]) / 2);
        run(() -> descend(200), Double.parseDouble(arguments[0]) / 2);
        // Code that was compiled just now can be read only while the process lives.
        Thread.sleep(500);
    }
}
