/** Runs for ever in a virtual thread that keeps leaving its carrier, so that its callers are frozen. */
public class Frozen {
    static volatile int sink;

    static void wl_leaf() {
        int sum = sink;
        for (int i = 0; i < 200000; i++) sum = sum * 31 + (i ^ sum >> 3);
        sink = sum;
    }

    static void wl_yield() {
        Thread.yield();
        wl_leaf();
    }

    static void wl_descend(int depth) {
        if (depth > 0) wl_descend(depth - 1);
        else while (true) wl_yield();
    }

    static void wl_serve() {
        System.out.println("started");
        wl_descend(8);
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.startVirtualThread(Frozen::wl_serve).join();
    }
}
