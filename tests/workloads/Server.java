import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.util.concurrent.Executors;

/** The JDK's HTTP server and its clients, all on virtual threads (JDK 21). It runs until it is killed. */
public class Server {
    static volatile int sink;

    static void render() {
        int sum = sink;
        for (int i = 0; i < 50000; i++) sum = sum * 31 + (i ^ sum >> 3);
        sink = sum;
    }

    static void query() {
        try {
            Thread.sleep(1);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        render();
    }

    static void filter(int depth) {
        if (depth > 0) filter(depth - 1);
        else for (int i = 0; i < 3; i++) query();
    }

    static void handle(HttpExchange exchange) throws IOException {
        filter(80);
        exchange.sendResponseHeaders(200, 4096);
        exchange.getResponseBody().write(new byte[4096]);
        exchange.close();
    }

    static void fetch(URI address) {
        while (true) {
            try (InputStream body = address.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                sink += body.readAllBytes().length;
            } catch (IOException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.setProperty("http.maxConnections", "16");
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 64);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.createContext("/", Server::handle);
        server.start();
        URI address = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/");
        for (int i = 0; i < 16; i++) Thread.startVirtualThread(() -> fetch(address));
        System.out.println("started");
    }
}
